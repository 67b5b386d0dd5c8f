# A bot that tells the game, honestly, where its paddle is: for a server that trusts its clients.
preset: bot
actuators:
  - {path: "{slot}.move", name: move}
  - {path: "{slot}.reported", name: reported}

game: {type: "herd.py:Dice"}

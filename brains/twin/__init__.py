"""The predictive twin: small networks that follow a game, and stand in for a player whose input is missing.

`logs` records play, `training` turns logs into a folder of models, `playing` and `monitor` run those models, and
`scoring` measures them. `commands` is the command line. The other modules are shared: `layout` names the columns of
a row, `values` fills a row from a state, `logged_game` puts the game where a row has it, and `card` describes a
folder of models. `coding` says what the behaviour network sees and predicts. The shipped models are in models/.
"""

"""A population of scripted Pong players, on which the twin is trained and scored.

A player is four `habits`: where it aims, where it waits, when it sets off and how it presses the keys. `families`
names the combinations, and `brain` plays one.
"""

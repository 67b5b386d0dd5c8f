"""The predictive twin.

Data goes from `logs` through `training` to a folder of models, which `playing` and `monitor` use and `scoring`
judges. `commands` puts that on the command line. The other modules here are what all of them agree on: `layout`
names the columns of a row, `values` fills one from a state, and `card` describes a folder of models. The shipped
ones are in models/.
"""

# An observer that draws the twin's forecast of each second against what then happens.
preset: lstm
actuators: []

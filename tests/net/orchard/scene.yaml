game: {type: "orchard.py:Orchard"}
seed: 5
brains:
  ann: &picker
    type: "orchard.py:Greedy"
    sensors: [apple, {path: "pickers.{slot}.x", name: x}]
    actuators:
      - {path: "pickers.{slot}.speed", name: speed}
      - {path: "pickers.{slot}.grab", name: grab}
      - {path: "pickers.{slot}.marks", name: marks}
  weather: {type: "orchard.py:Weather", actuators: [wind]}
  bob: *picker
net: {players: [ann, bob]}

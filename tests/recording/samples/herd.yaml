game: {type: "herd.py:Herd"}
brains:
  dog:
    type: "herd.py:Shepherd"
    each: sheep
    sensors: [{path: "sheep.{key}.number", name: number}]
    actuators: [{path: "sheep.{key}.pace", name: pace}]
    trigger: {no_plan: true}
    latency_ticks: 2

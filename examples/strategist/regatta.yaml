# loopengine run examples/strategist/regatta.yaml
game: {type: "regatta.py:Regatta"}
shared: {first: -1, second: -1} # the buoys to go to
brains:
  strategist:
    type: asp
    program: route.lp
    sensors: [boat.x, boat.y, buoys]
    actuators: [shared.first, shared.second]
    trigger: {changed: collected}
    latency_ticks: 30 # half a second for each route
  pilot:
    type: regatta.py:Pilot
    sensors: [boat, buoys, shared.first, shared.second]
    actuators: [boat.thrust_x, boat.thrust_y]

# loopengine run examples/invaders/invaders.yaml
game: {type: "invaders.py:Invaders"}
shared: {column: 0} # the column of aliens to attack
brains:
  strategist: # thinks slowly about the whole fleet
    type: asp
    program: strategist.lp
    sensors: [aliens, ship.x]
    actuators: [shared.column]
    trigger: {changed: kills}
    latency_ticks: 15
  gunner: # plans one shot at that column
    type: asp
    program: gunner.lp
    sensors: [aliens, shots, bricks, drift, ship.x, ship.reload, shared.column]
    actuators: [{path: ship.move, name: move}, {path: ship.fire, name: fire}]
    trigger: {no_plan: true}
  dodger: # holds up the gunner's plan while a bomb is near
    type: asp
    program: dodger.lp
    priority: 1
    sensors: [bombs, ship.x]
    actuators: [ship.move]
    trigger: {every: 4}

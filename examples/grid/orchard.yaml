game: {type: "orchard.py:Orchard", robots: 4}
brains:
  picker:
    type: asp
    program: picker.lp
    each: robots # one brain for each robot, as they come and go
    workers: 2 # all of them share two processes
    sensors:
      - {path: grass, static: true}
      - apples
      - taken
      - {path: "robots.{key}.x", name: x}
      - {path: "robots.{key}.y", name: y}
    actuators: [{path: "robots.{key}.task", name: task}]
    trigger: {no_plan: true} # think again when the plan has ended
    deadline: {ms: 250, kind: soft}
  shelter:
    type: asp
    program: shelter.lp
    each: robots
    workers: 1
    priority: 1 # its plans hold up the picker's, since both drive `task`
    sensors: [raining]
    actuators: [{path: "robots.{key}.task", name: task}]
    trigger: {changed: raining}

ghost: {type: asp, program: ghost.lp, scale: 1, actuators: [ghost.change_x, ghost.change_y],
        sensors: [ghost.position, player.position, {path: walls.*.position, name: wall, static: true}]}

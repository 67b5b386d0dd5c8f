type: search.py:Search
model: true        # self.simulate() works
anticipate: true   # and starts from the tick on which the answer will land
actuators: [{path: "{slot}.move", name: move}]
trigger: {every: 8}

applyAction(1,"hide") :- raining(true).

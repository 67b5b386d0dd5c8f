# Keeps a safe distance behind the car ahead, in its lane.
preset: pursuit
family: follower

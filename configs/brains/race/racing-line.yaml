# Goes wide before a bend and cuts its apex.
preset: pursuit
family: racing-line

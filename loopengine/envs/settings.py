from ..scene.env import EnvSettings as EnvSettings

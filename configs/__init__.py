"""The bundled scenes, and under brains/ the presets."""

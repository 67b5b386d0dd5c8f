"""The bundled brains."""

"""Launches one MATLAB or Octave, and exchanges requests with its .m entry point."""

"""One MATLAB or Octave process: start it, call it, time it out, kill it."""

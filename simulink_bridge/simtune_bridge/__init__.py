"""One MATLAB or GNU Octave process: start it, call it, time it out, kill it.

    owner -- guardian -- Octave running m/simtune_serve.m
    owner -- guardian -- Python running host.py -- MATLAB

Either way a request ends in `m/simtune_entry.m`, which catches its own errors.
"""

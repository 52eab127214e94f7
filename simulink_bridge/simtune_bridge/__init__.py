"""Starts, calls, times out and kills one MATLAB or GNU Octave, and guards any process tree.

    owner -- guardian -- Octave running matlab/m/simtune_serve.m
    owner -- guardian -- Python running matlab/host.py -- MATLAB

Either way a request ends in `matlab/m/simtune_entry.m`, which catches its own errors.
"""

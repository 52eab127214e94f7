"""A two-track car with ABS and variable damper control (VDC), braking from 100 km/h.

`data` lists the parameters, scenarios and outputs; `model` simulates; `twin` serves the same model
as .m files for Octave, MATLAB and Simulink.
"""

"""The kinds that run .m code: `matlab`, `octave` and `simulink`."""

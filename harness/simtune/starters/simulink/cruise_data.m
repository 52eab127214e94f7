% The variables of the example model. simtune overrides the tuned ones in each simulation.
ctrl.kp = 1;
ctrl.ki = 0.1;

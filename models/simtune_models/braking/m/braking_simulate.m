function out = braking_simulate(p, file)
% Brake once on each road in the .mat file, without Simulink. Runs in MATLAB and in GNU Octave.
%
%   out = braking_simulate(struct('slip_f', 0.12), 'conditions.mat');
%   out.distance
%
% Parameters that p leaves out take their defaults.
    setup = braking_setup(file);
    calibration = setup.defaults;
    for name = fieldnames(p)'
        if ~isfield(calibration, name{1})
            error('braking:parameter', 'The braking model has no parameter %s.', name{1});
        elseif ~isfinite(p.(name{1}))
            error('braking:parameter', 'The braking parameter %s must be finite.', name{1});
        end
        calibration.(name{1}) = double(p.(name{1}));
    end

    s = setup.initial;
    while ~all(s.stopped)
        s = braking_abs_step(s, setup, calibration);
        s = braking_vdc_step(s, setup, calibration);
        s = braking_plant_step(s, setup);
    end
    out = braking_outputs(s, setup);
end

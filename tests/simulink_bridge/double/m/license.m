function [granted, reason] = license(action, ~)
% Like the real one, 'test' says yes even while no seat is free.
    fault = fullfile(getenv('MATLAB_DOUBLE_FAULTS'), 'simulink_licence');
    granted = double(strcmp(action, 'test') || ~exist(fault, 'file'));
    reason = '';
    if ~granted
        reason = fileread(fault);
    end
end

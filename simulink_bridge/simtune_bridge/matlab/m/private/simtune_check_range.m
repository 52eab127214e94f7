function simtune_check_range(range, number, place)
% Refuse a number that Simulink would round or reject. The range is one from simtune_range.
    noise = 4 * eps(number);
    if number < range.lower - noise || number > range.upper + noise
        error('simtune:study', ...
              '%s cannot hold %.15g: its DataType, Min and Max allow values from %.15g to %.15g', ...
              place, number, range.lower, range.upper);
    end
    if range.step > 0
        stored = range.bias + range.step * round((number - range.bias) / range.step);
        if abs(stored - number) > max(range.tolerance, 1e-6 * range.step)
            error('simtune:study', ...
                  ['%s cannot hold %.15g: its DataType has steps of %.15g, and would make it ' ...
                   '%.15g. Give the parameter a step, bounds and a default that fit.'], ...
                  place, number, range.step, stored);
        end
    end
end

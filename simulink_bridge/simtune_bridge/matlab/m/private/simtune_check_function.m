function simtune_check_function(name, inputs, outputs)
% Refuse a file that is not a function of at least so many inputs and outputs.
    try
        takes = nargin(name);
        gives = nargout(name);
    catch failure
        error('simtune:study', '%s.m must be a function: %s', name, failure.message);
    end
    if (takes >= 0 && takes < inputs) || (gives >= 0 && gives < outputs)
        error('simtune:study', ...
              '%s.m must take %d argument(s) and return %d, but takes %d and returns %d', ...
              name, inputs, outputs, takes, gives);
    end
end

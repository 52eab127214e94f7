function simtune_check_variables(variables)
% Refuse a model that has overwritten one of the study's variables as it compiled or ran.
% Putting the value back would not help: the callback has the last word in every run.
    overwritten = simtune_put_back(variables);
    if ~isempty(overwritten)
        error('simtune:study', ...
              ['a callback such as InitFcn overwrites simulator.variables.%s as the model runs. ' ...
               'Set it there only under "if ~exist(''%s'', ''var'')".'], ...
              overwritten{1}, overwritten{1});
    end
end

function simtune_open_model(model, file)
% Load the model. What the study's variables and init files defined outlasts its load callbacks.
    before = simtune_base(setdiff(evalin('base', 'who'), {'ans'}));
    before = structfun(@snapshot, before, 'UniformOutput', false);
    simtune_seed(0);  % the same in the engine that built the model as in the others
    load_system(file);

    session = getappdata(0, 'simtune_session');
    code = [get_param(model, 'PreLoadFcn'), newline(), get_param(model, 'PostLoadFcn')];
    source = ['a load callback of ' model];
    session.variables = simtune_keep_variables(session.variables, code, source);
    setappdata(0, 'simtune_session', session);

    from_init = rmfield(before, intersect(fieldnames(before), fieldnames(session.variables)));
    overwritten = simtune_put_back(from_init);
    if ~isempty(overwritten)
        fprintf('simtune: %s set %s. The values from the init files were put back.\n', ...
                source, strjoin(overwritten, ', '));
    end
end

function value = snapshot(value)
    if isa(value, 'Simulink.Parameter')  % a handle, which a callback may edit in place
        value = copy(value);
    end
end

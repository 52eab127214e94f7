function out = sim(in)
% A fixed-step, discrete Simulink. It takes only a Simulink.SimulationInput.
    started = tic();
    model = double_model(in.ModelName);
    limit = Inf;
    for setting = in.Settings
        if strcmpi(setting{1}{2}, 'TimeOut')
            limit = setting{1}{3};
            validateattributes(limit, {'double'}, {'scalar', 'positive'});
        else
            model = with_parameter(model, setting{1}{:});
        end
    end
    if ~strcmp(model.parameters.SolverType, 'Fixed-step')
        error('double:unsupported', 'the double has only a fixed-step solver');
    end
    blocks = compile_with(model, in.Variables);
    if strcmp(model.parameters.FastRestart, 'on')
        blocks = keep_frozen(model.name, blocks);
    end
    if ~strcmp(model.parameters.SimulationMode, 'normal')
        leave_file(double_state('cache'), [model.name '.slxc'], 1);
    end
    [blocks, order] = schedule(blocks);
    [logs, times, event] = run_steps(blocks, order, started, limit);
    leave_file(tempdir(), 'double.dmr', 8 * numel(times));
    results = package_logs(model, blocks, logs, times);
    out = Simulink.SimulationOutput(results, event, toc(started), times([1, end]));
end

function blocks = compile_with(model, variables)
% Any name is accepted. The model workspace shadows, and InitFcn has the last word.
    model.workspace = Simulink.ModelWorkspace(model.workspace.variables);
    before = struct();
    names = {};
    for entry = variables
        [name, value, workspace] = entry{1}{:};
        if strcmp(workspace, model.name)
            assignin(model.workspace, name, value);
        elseif isempty(workspace)
            if evalin('base', ['exist(''' name ''', ''var'')']) && ~any(strcmp(names, name))
                before.(name) = evalin('base', name);
            end
            names{end + 1} = name;
            model.overridden = names;
            assignin('base', name, value);
        end
    end
    undo = onCleanup(@() restore(names, before));
    blocks = double_compile(model);
end

function restore(names, before)
    for name = names
        if isfield(before, name{1})
            assignin('base', name{1}, before.(name{1}));
        else
            evalin('base', ['clear ' name{1}]);
        end
    end
end

function blocks = keep_frozen(name, blocks)
% Under fast restart, what is not tunable silently keeps the value of the first run.
    model = double_model(name);
    if isempty(model.frozen)
        model.frozen = blocks;
        double_model(name, model);
    end
    for b = find(cellfun(@(block) isfield(block, 'object'), blocks))
        object = blocks{b}.object;
        for k = find(strcmp(object.DialogPrmsTunable, 'Nontunable'))
            object.DialogPrm(k).Data = model.frozen{b}.values.Parameters{k};
        end
    end
end

function leave_file(folder, name, bytes)
    file = fopen(fullfile(char(folder), name), 'a');
    fwrite(file, zeros(1, bytes));
    fclose(file);
end

function [dialogs, variables] = simtune_find_targets(model, targets)
% Find where each parameter lives, and refuse all those that the model does not have.
%
% Simulink accepts an override of any name in any workspace without complaint, and then ignores it.
% A variable's owner is the model whose workspace holds it, or '' for the base workspace and data
% dictionaries. An index is a parameter's place in the study.
    usage = [];
    if any(cellfun(@(t) isfield(t, 'steps') && isempty(t.workspace), targets))
        usage = variables_in_use(model);
    end
    [dialogs, variables, problems] = deal({});
    for i = 1:numel(targets)
        target = targets{i};
        target.index = i;
        try
            if isfield(target, 'block')
                check_dialog(target);
                dialogs{end + 1} = target; %#ok<AGROW>
            else
                variables = with_part(variables, find_variable(model, target, usage));
            end
        catch failure
            problems{end + 1} = sprintf('parameter "%s": %s', ...
                                        target.name, failure.message); %#ok<AGROW>
        end
    end
    if ~isempty(problems)
        error('simtune:study', '%s', strjoin(problems, newline()));
    end
    variables = with_hidden_variables(variables, model, usage);
end

function variables = with_hidden_variables(variables, model, usage)
% A model workspace or a dictionary can hide the study's variables, which are in the base workspace.
% Each run then overrides them where the model looks.
    session = getappdata(0, 'simtune_session');
    names = fieldnames(session.variables);
    for i = 1:numel(names)
        owners = workspaces_with(names{i}, model, usage);
        for j = 1:numel(owners)
            found = read_variable(names{i}, owners{j}, model);
            [value, hidden] = simtune_overlay(found, session.variables.(names{i}));
            if hidden
                [variables, k] = with_variable(variables, names{i}, owners{j}, value);
                variables{k}.original = value;
            end
        end
    end
end

function owners = workspaces_with(variable, model, usage)
    owners = {};
    if Simulink.data.existsInGlobal(model, variable)
        owners{end + 1} = '';
    end
    if hasVariable(get_param(model, 'ModelWorkspace'), variable)
        owners{end + 1} = model;
    end
    for i = 1:numel(usage)
        if strcmp(usage(i).Name, variable) && strcmp(usage(i).SourceType, 'model workspace')
            owners{end + 1} = usage(i).Source; %#ok<AGROW>
        end
    end
    owners = unique(owners);
end

function [variables, k] = with_variable(variables, name, owner, original)
% Add a variable to those that each run overrides, unless it is there. k is its place among them.
    scope = {};
    if ~isempty(owner)
        scope = {'Workspace', owner};
    end
    k = find(cellfun(@(v) strcmp(v.name, name) && isequal(v.scope, scope), variables));
    if isempty(k)
        k = numel(variables) + 1;
        variables{k} = struct('name', name, 'scope', {scope}, 'parts', {{}});
        variables{k}.original = original;
    end
end

function variables = with_part(variables, target)
% Several parameters may be parts of one variable, which is then set once and whole.
    name = target.steps{1};
    [variables, k] = with_variable(variables, name, target.owner, target.original);
    target.steps = target.steps(2:end);
    if isa(target.original, 'Simulink.Parameter') && ...
       ~isequal(target.steps(1:min(end, 1)), {'Value'})
        target.steps = [{'Value'}, target.steps];
    end
    if any(cellfun(@(part) isequal(part.steps, target.steps), variables{k}.parts))
        error('simtune:study', 'another parameter sets the same number in %s', name);
    end
    variables{k}.parts{end + 1} = struct('steps', {target.steps}, 'index', target.index, ...
                                         'range', target.range);
end

function usage = variables_in_use(model)
    try
        usage = Simulink.findVars(model, 'SearchReferencedModels', 'on');  % compiles the model
    catch failure
        error('simtune:study', ...
              ['%s does not compile: %s\nIf it does run in Simulink, give each parameter a ' ...
               'workspace under [simulator.targets], which skips this search.'], ...
              model, simtune_explain(failure));
    end
end

function check_dialog(target)
    load_system(strtok(target.block, '/'));
    if ~ischar(get_param(target.block, target.parameter))
        error('simtune:study', '%s is not a field of a block dialog', target.parameter);
    end
end

function target = find_variable(model, target, usage)
    variable = target.steps{1};
    user = model;
    if isempty(target.workspace)
        [target.owner, user] = find_owner(model, variable, usage);
    elseif strcmp(target.workspace, 'base')
        target.owner = '';
    else
        target.owner = target.workspace;
    end

    target.original = read_variable(variable, target.owner, user);
    steps = target.steps(2:end);
    target.range = simtune_range(target.original, steps, user);
    % Rounding by a millionth of the values' spread is harmless: a single does as much.
    samples = [target.samples{:}];
    target.range.tolerance = 1e-6 * (max(samples) - min(samples));
    for number = samples
        simtune_assign(target.original, steps, number, variable);
        simtune_check_range(target.range, number, variable);
    end
end

function value = read_variable(variable, owner, user)
    if ~isempty(owner)
        load_system(owner);
        workspace = get_param(owner, 'ModelWorkspace');
        if ~hasVariable(workspace, variable)
            error('simtune:study', 'the workspace of %s has no %s', owner, variable);
        end
        value = getVariable(workspace, variable);
    else
        load_system(user);  % a referenced model may have a dictionary of its own
        if ~Simulink.data.existsInGlobal(user, variable)
            error('simtune:study', 'neither the base workspace nor a dictionary has %s', variable);
        end
        value = Simulink.data.evalinGlobal(user, variable);
    end
end

function [owner, user] = find_owner(model, variable, usage)
    owners = {};
    user = model;
    used = cell(1, numel(usage));
    for i = 1:numel(usage)
        used{i} = usage(i).Name;
        if ~strcmp(used{i}, variable)
            continue
        end
        switch usage(i).SourceType
            case 'model workspace'
                owners{end + 1} = usage(i).Source; %#ok<AGROW>
            case {'base workspace', 'data dictionary'}
                owners{end + 1} = ''; %#ok<AGROW>
                if ~Simulink.data.existsInGlobal(model, variable)
                    user = strtok(usage(i).Users{1}, '/');
                end
        end
    end
    owners = unique(owners);
    if isempty(owners)
        used = unique(used);
        error('simtune:study', ...
              ['no block of %s uses a workspace variable %s. Its blocks use: %s. For a mask or ' ...
               'a dialog, name the block under [simulator.targets]; for a variable that only a ' ...
               'callback reads, name its workspace there.'], ...
              model, variable, strjoin(used(1:min(end, 40)), ', '));
    elseif numel(owners) > 1
        owners(cellfun('isempty', owners)) = {'base'};
        error('simtune:study', ...
              '%s is in several workspaces (%s); name one under [simulator.targets]', ...
              variable, strjoin(owners, ', '));
    end
    owner = owners{1};
end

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
end

function variables = with_part(variables, target)
% Several parameters may be parts of one variable, which is then set once and whole.
    name = target.steps{1};
    scope = {};
    if ~isempty(target.owner)
        scope = {'Workspace', target.owner};
    end
    k = find(cellfun(@(v) strcmp(v.name, name) && isequal(v.scope, scope), variables));
    if isempty(k)
        k = numel(variables) + 1;
        variables{k} = struct('name', name, 'scope', {scope}, 'parts', {{}});
        variables{k}.original = target.original;
    end
    target.steps = target.steps(2:end);
    if isa(target.original, 'Simulink.Parameter') && ...
       ~isequal(target.steps(1:min(end, 1)), {'Value'})
        target.steps = [{'Value'}, target.steps];
    end
    if any(cellfun(@(part) isequal(part.steps, target.steps), variables{k}.parts))
        error('simtune:study', 'another parameter sets the same number in %s', name);
    end
    variables{k}.parts{end + 1} = struct('steps', {target.steps}, 'index', target.index);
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

    if ~isempty(target.owner)
        load_system(target.owner);
        workspace = get_param(target.owner, 'ModelWorkspace');
        if ~hasVariable(workspace, variable)
            error('simtune:study', 'the workspace of %s has no %s', target.owner, variable);
        end
        target.original = getVariable(workspace, variable);
    else
        load_system(user);  % a referenced model may have a dictionary of its own
        if ~Simulink.data.existsInGlobal(user, variable)
            error('simtune:study', 'neither the base workspace nor a dictionary has %s', variable);
        end
        target.original = Simulink.data.evalinGlobal(user, variable);
    end
    simtune_assign(target.original, target.steps(2:end), target.default, variable);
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

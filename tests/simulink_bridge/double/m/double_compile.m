function [blocks, used] = double_compile(model)
% Run InitFcn, evaluate every block's dialog, and set up the S-functions.
% The variables that dialogs name are returned as Simulink.findVars lists them.
    evalin('base', model.parameters.InitFcn);
    [scope, sources] = double_globals(model);
    for name = fieldnames(model.workspace.variables)'
        scope.(name{1}) = model.workspace.variables.(name{1});
        sources.(name{1}) = 'model workspace';
    end
    scope = structfun(@plain, scope, 'UniformOutput', false);

    used = struct('Name', {}, 'SourceType', {}, 'Source', {}, 'Users', {});
    blocks = model.blocks;
    for b = 1:numel(blocks)
        path = [model.name '/' blocks{b}.name];
        for field = blocks{b}.evaluated
            text = blocks{b}.parameters.(field{1});
            blocks{b}.values.(field{1}) = evaluate(scope, text, field{1}, path);
            for name = regexp(text, '(?<![\w.])[A-Za-z]\w*', 'match')
                if isfield(scope, name{1})
                    used(end + 1) = usage_of(name{1}, sources.(name{1}), model, path);
                end
            end
        end
        if strcmp(blocks{b}.type, 'M-S-Function')
            blocks{b}.object = Simulink.MSFcnRunTimeBlock(blocks{b}.values.Parameters);
            feval(blocks{b}.parameters.FunctionName, blocks{b}.object);
            check_setup(blocks{b}.object, path);
        end
    end
    blocks{1}.step = evaluate(scope, strrep(model.parameters.FixedStep, 'auto', 'NaN'), ...
                              'FixedStep', model.name);
    blocks{1}.stop = evaluate(scope, model.parameters.StopTime, 'StopTime', model.name);
end

function value = plain(value)
    if isa(value, 'Simulink.Parameter')
        parameter = value;
        value = parameter.Value;
        if ~isnumeric(value)
            return
        elseif any(value(:) < [parameter.Min, -Inf](1) | value(:) > [parameter.Max, Inf](1))
            error('Simulink:Data:ParameterOutOfRange', 'A parameter is outside its range');
        elseif any(regexp(parameter.DataType, '^u?int'))  % rounded, and nothing is said
            value = double(cast(value, parameter.DataType));
        elseif strncmp(parameter.DataType, 'fixdt', 5)
            type = eval(parameter.DataType);
            value = round((value - type.Bias) / type.Slope) * type.Slope + type.Bias;
        end
    end
end

function entry = usage_of(name, type, model, path)
    source = type;
    if strcmp(type, 'model workspace')
        source = model.name;
    elseif strcmp(type, 'data dictionary')
        source = model.parameters.DataDictionary;
    end
    entry = struct('Name', name, 'SourceType', type, 'Source', source, 'Users', {{path}});
end

function value = evaluate(scope, text, field, path)
    if strcmp(field, 'Parameters')
        text = ['{' text '}'];
    end
    try
        value = in_scope(scope, text);
    catch failure
        error('Simulink:Parameters:InvParamSetting', ...
              'Invalid setting in ''<a href="matlab:open">%s</a>'' for parameter ''%s'': %s', ...
              path, field, failure.message);
    end
end

function value__ = in_scope(scope__, text__)
    for name__ = intersect(fieldnames(scope__), regexp(text__, '\w+', 'match'))(:)'
        eval([name__{1} ' = scope__.(name__{1});']);
    end
    value__ = eval(text__);
end

function [variables, sources] = double_globals(model)
% What a model sees in its data dictionary and the base workspace, and where each comes from.
    variables = struct();
    if ~isempty(model.parameters.DataDictionary)
        variables = load(model.parameters.DataDictionary);
    end
    sources = structfun(@(~) 'data dictionary', variables, 'UniformOutput', false);
    visible = evalin('base', 'who')';
    if strcmp(model.parameters.EnableAccessToBaseWorkspace, 'off')  % but a run's overrides count
        visible = {};
        if isfield(model, 'overridden')
            visible = model.overridden;
        end
    end
    for name = visible
        variables.(name{1}) = evalin('base', name{1});
        sources.(name{1}) = 'base workspace';
    end
end

function [variables, sources] = double_globals(model)
% What a model sees in its data dictionary and the base workspace, and where each comes from.
    variables = struct();
    if ~isempty(model.parameters.DataDictionary)
        variables = load(model.parameters.DataDictionary);
    end
    sources = structfun(@(~) 'data dictionary', variables, 'UniformOutput', false);
    for name = evalin('base', 'who')'
        variables.(name{1}) = evalin('base', name{1});
        sources.(name{1}) = 'base workspace';
    end
end

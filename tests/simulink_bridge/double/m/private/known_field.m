function name = known_field(parameters, name, owner)
% Parameter names ignore case, and an unknown one is an error.
    names = fieldnames(parameters);
    match = strcmpi(names, name);
    if ~any(match)
        error('Simulink:Commands:ParamUnknown', '%s has no parameter named ''%s''', owner, name);
    end
    name = names{match};
end

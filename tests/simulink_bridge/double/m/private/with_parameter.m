function model = with_parameter(model, path, field, value)
    if ~ischar(value) && ~strcmpi(field, 'Position')
        error('Simulink:Commands:SetParamInvalidArgumentType', '%s must be text', field);
    end
    [~, rest] = strtok(path, '/');
    if isempty(rest)
        field = known_field(model.parameters, field, path);
        if strcmp(model.parameters.FastRestart, 'on') && ~strcmp(field, 'StopTime')
            error('Simulink:Engine:FastRestart', 'Cannot change %s in fast restart', field);
        end
        model.parameters.(field) = value;
    else
        b = find_block(model, rest(2:end));
        model.blocks{b}.parameters.(known_field(model.blocks{b}.parameters, field, path)) = value;
    end
end

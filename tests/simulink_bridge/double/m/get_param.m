function value = get_param(path, field)
    if isequal(path, 0) && strcmp(field, 'AutoSaveOptions')
        value = struct('SaveOnModelUpdate', true, 'SaveBackupOnVersionUpgrade', true);
        return
    end
    [name, rest] = strtok(path, '/');
    model = double_model(name);
    if isempty(rest) && strcmp(field, 'ModelWorkspace')
        value = model.workspace;
    elseif isempty(rest)
        value = model.parameters.(known_field(model.parameters, field, path));
    elseif strcmp(field, 'PortHandles')
        value.Outport = struct('model', name, 'block', find_block(model, rest(2:end)), 'port', 1);
    else
        parameters = model.blocks{find_block(model, rest(2:end))}.parameters;
        value = parameters.(known_field(parameters, field, path));
    end
end

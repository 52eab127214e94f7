function b = find_block(model, name)
    b = find(cellfun(@(block) strcmp(block.name, name), model.blocks));
    if isempty(b)
        error('Simulink:Commands:InvSimulinkObjectName', ...
              'Invalid Simulink object name: %s/%s', model.name, name);
    end
end

function found = find_system(name, varargin)
% Blocks by type, as a column of paths; or, with FindAll, the ports whose logs are limited.
    model = double_model(name);
    query = struct(varargin{:});
    if isfield(query, 'FindAll')
        validatestring(query.DataLoggingLimitDataPoints, {'on'});
        limited = find(cellfun(@(block) isfinite(block.kept), model.blocks));
        found = struct('model', name, 'block', num2cell(limited(:)), 'port', 1);
        return
    end
    found = cell(0, 1);
    for block = model.blocks
        known = struct('BlockType', block{1}.type, 'MaskType', '');
        if isfield(block{1}.parameters, 'MaskType')
            known.MaskType = block{1}.parameters.MaskType;
        end
        asked = setdiff(fieldnames(query), {'LookUnderMasks', 'FollowLinks'});
        if all(cellfun(@(field) strcmp(known.(field), query.(field)), asked))
            found{end + 1, 1} = [name '/' block{1}.name];
        end
    end
end

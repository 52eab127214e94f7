function reply = double_call(request)
% One call through the engine, with the real engine's rules for what may come back.
    inputs = from_python(request.inputs);
    outputs = cell(1, request.count);
    try
        if request.count == 0
            feval(request.name, inputs{:});
        else
            [outputs{:}] = feval(request.name, inputs{:});
        end
    catch failure
        reply.failed = failure.message;
        return
    end
    try
        reply.outputs = to_python(outputs);
    catch failure
        reply.refused = failure.message;
    end
end

function value = from_python(value)
    if isfield(value, 'double_int64')
        value = int64(value.double_int64);
    elseif isstruct(value)
        value = structfun(@from_python, value, 'UniformOutput', false);
    elseif iscell(value)
        value = cellfun(@from_python, value, 'UniformOutput', false);
    end
end

function value = to_python(value)
    flat = isvector(value) || isempty(value);
    if isstruct(value) && isscalar(value)
        value = structfun(@to_python, value, 'UniformOutput', false);
    elseif iscell(value) && flat
        value = cellfun(@to_python, value, 'UniformOutput', false);
    elseif isobject(value)
        value = struct('double_object', class(value));
    elseif ischar(value) && (isrow(value) || isempty(value))
        return
    elseif ~(isnumeric(value) || islogical(value)) || issparse(value)
        error('a %s of size %s cannot be returned to Python', class(value), mat2str(size(value)));
    elseif ~isscalar(value)
        rows = cellfun(@num2cell, num2cell(double(value), 2), 'UniformOutput', false);
        value = struct('double_rows', {rows});
    elseif isinteger(value)
        value = struct('double_int64', double(value));
    end
end

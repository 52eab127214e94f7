function simtune_serve()
% Answer requests from a named pipe until an empty one arrives. For GNU Octave only.
% The format is described in wire.py.
    mlock();  % a model's "clear all" must not take this function away
    crash_dumps_octave_core(false);
    folder = getenv('SIMTUNE_PIPES');
    while true
        request = receive([folder '/requests']);
        if ~isfield(request, 'argument')
            return
        end
        reply = feval(request.entry, request.argument);
        fflush(stdout);
        body = encode(reply);
        pipe = fopen([folder '/replies'], 'w');
        fwrite(pipe, [typecast(uint32(numel(body)), 'uint8'), body]);
        fclose(pipe);
    end
end

function request = receive(path)
    pipe = fopen(path, 'r');
    count = fread(pipe, 1, 'uint32');
    bytes = fread(pipe, [1, count], '*uint8');
    fclose(pipe);
    request = decode(bytes, 1);
end

function [value, at] = decode(bytes, at)
    tag = char(bytes(at));
    count = double(typecast(bytes(at + 1:at + 4), 'uint32'));
    at = at + 5;
    switch tag
        case 't'
            value = char(bytes(at:at + count - 1));
            at = at + count;
        case {'d', 'n'}
            value = reshape(typecast(bytes(at:at + 8 * count - 1), 'double'), 1, count);
            at = at + 8 * count;
            if tag == 'n'
                value = num2cell(value);
            end
        case 'b'
            value = count > 0;
        case 'c'
            value = cell(1, count);
            for i = 1:count
                [value{i}, at] = decode(bytes, at);
            end
        case 's'
            value = struct();
            for i = 1:count
                [name, at] = decode(bytes, at);
                [field, at] = decode(bytes, at);
                value.(name) = field;
            end
    end
end

function bytes = encode(value)
    if ischar(value)
        bytes = [header('t', numel(value)), uint8(value(:)')];
    elseif islogical(value)
        bytes = header('b', value);
    elseif isnumeric(value)
        bytes = [header('d', 1), typecast(double(value), 'uint8')];
    elseif isstruct(value)
        parts = cellfun(@encode, [fieldnames(value), struct2cell(value)]', 'UniformOutput', false);
        bytes = [header('s', size(parts, 2)), parts{:}];
    else
        parts = cellfun(@encode, value, 'UniformOutput', false);
        bytes = [header('c', numel(value)), parts{:}];
    end
end

function bytes = header(tag, count)
    bytes = [uint8(tag), typecast(uint32(count), 'uint8')];
end

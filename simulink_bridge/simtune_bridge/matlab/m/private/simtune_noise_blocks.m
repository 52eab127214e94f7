function noise = simtune_noise_blocks(model, targets)
% Find the noise blocks whose seed the study does not set: their paths, fields and saved seeds.
% Each goes back to its own seed at every start, whatever rng says.
    search = {model, 'LookUnderMasks', 'all', 'FollowLinks', 'on'};
    white = find_system(search{:}, 'MaskType', 'Band-Limited White Noise.');
    plain = [find_system(search{:}, 'BlockType', 'RandomNumber')
             find_system(search{:}, 'BlockType', 'UniformRandomNumber')];
    for i = 1:numel(white)  % each has a Random Number block inside it
        plain = plain(~strncmp(plain, [white{i} '/'], numel(white{i}) + 1));
    end
    noise = [not_set(white, 'seed', targets), not_set(plain, 'Seed', targets)];
end

function noise = not_set(blocks, field, targets)
    noise = {};
    for i = 1:numel(blocks)
        entry = struct('block', blocks{i}, 'field', field, 'seed', get_param(blocks{i}, field));
        if ~any(cellfun(@(target) sets_seed(target, entry), targets))
            noise{end + 1} = entry; %#ok<AGROW>
        end
    end
end

function answer = sets_seed(target, noise)
    if isfield(target, 'block')
        answer = strcmp(target.block, noise.block) && strcmpi(target.parameter, noise.field);
    else
        % ctrl.seed is set by a parameter of that name, but not by ctrl.kp.
        name = strjoin(target.steps(cellfun(@ischar, target.steps)), '.');
        named = regexp(regexprep(noise.seed, '(?<=\w)\([\d, ]*\)', ''), '[\w.]+', 'match');
        answer = any(strcmp(named, name));
    end
end

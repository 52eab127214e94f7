function text = simtune_explain(failure)
% An error's message, those of its causes, and the line of the user's code that raised it.
    text = with_causes(failure);
    ours = fileparts(fileparts(mfilename('fullpath')));
    for i = 1:numel(failure.stack)
        file = failure.stack(i).file;
        if strncmp(file, ours, numel(ours))
            return
        end
        if ~isempty(file) && ~is_library(file)
            [~, name, extension] = fileparts(file);
            text = sprintf('%s (%s%s, line %d)', text, name, extension, failure.stack(i).line);
            return
        end
    end
end

function text = with_causes(failure)
% Simulink's own message is often no more than "Error due to multiple causes".
    text = failure.message;
    if isobject(failure) && isprop(failure, 'cause')
        for i = 1:numel(failure.cause)
            text = sprintf('%s\n%s', text, with_causes(failure.cause{i}));
        end
    end
end

function found = is_library(file)
    folders = {fullfile(matlabroot(), 'toolbox'), fullfile(matlabroot(), 'share', 'octave')};
    found = any(startsWith(file, folders));
end

function simtune_prepare(request)
% Set the path and the study's variables, then load or run each init file in the base workspace.
    folders = [{fileparts(fileparts(mfilename('fullpath')))}, request.path];
    addpath(folders{:});
    cd(request.work);
    assign_in_base(simtune_arrays(request.variables));
    for i = 1:numel(request.init)
        [folder, name, extension] = fileparts(request.init{i});
        if strcmp(extension, '.mat')
            assign_in_base(load(request.init{i}));
        else
            % From its own folder, as its author runs it. The name is a checked identifier.
            cd(folder);
            try
                evalin('base', [name ';']);
            catch failure
                addpath(folders{1});
                rethrow(failure);
            end
            addpath(folders{:});  % the script may have called restoredefaultpath
            cd(request.work);
        end
    end
    setappdata(0, 'simtune_session', struct('work', request.work, 'seed', request.seed));
end

function assign_in_base(variables)
    names = fieldnames(variables);
    for i = 1:numel(names)
        assignin('base', names{i}, variables.(names{i}));
    end
end

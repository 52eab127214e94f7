function simtune_prepare(request)
% Set the path and the study's variables, then load or run each init file in the base workspace.
% The study's variables outrank whatever those files say.
    folders = [{fileparts(fileparts(mfilename('fullpath')))}, request.path];
    addpath(folders{:});
    cd(request.work);
    variables = simtune_arrays(request.variables);
    assign_in_base(variables);
    simtune_seed(0);  % as in a fresh MATLAB; each fresh Octave would draw other numbers
    for i = 1:numel(request.init)
        [folder, name, extension] = fileparts(request.init{i});
        if strcmp(extension, '.mat')
            assign_in_base(load(request.init{i}));
            simtune_put_back(variables);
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
            cd(folder);
            variables = simtune_keep_variables(variables, name, [name extension]);
            cd(request.work);
        end
    end
    session = struct('work', request.work, 'seed', request.seed, 'has_seeds', false);
    session.variables = variables;
    setappdata(0, 'simtune_session', session);
end

function assign_in_base(variables)
    names = fieldnames(variables);
    for i = 1:numel(names)
        assignin('base', names{i}, variables.(names{i}));
    end
end

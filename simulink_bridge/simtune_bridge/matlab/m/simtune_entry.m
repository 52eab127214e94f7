function reply = simtune_entry(request)
% The one function that simtune calls, in MATLAB and in GNU Octave.
%
% It catches its own errors. The reply is one scalar struct of doubles, logicals, char rows and row
% cells of those, which is what the MATLAB engine can hand to Python. State is kept in the root
% object's application data, where a model's "clear all" cannot reach it.
    reply = struct();
    try
        switch request.action
            case 'greet'
                reply.pid = process_id();
            case 'prepare'
                simtune_prepare(request);
            case 'reseed'
                session = getappdata(0, 'simtune_session');
                session.seed = request.seed;
                session.has_seeds = true;
                setappdata(0, 'simtune_session', session);
            case 'load_function'
                simtune_load_function(request);
            case 'call_function'
                reply = simtune_call_function(request);
            case 'start_simulink'
                simtune_start_simulink(request);
            case 'build_model'
                simtune_call(request.builder, request.file);
                if bdIsLoaded(request.model)
                    close_system(request.model, 0);
                end
            case 'load_model'
                simtune_load_model(request);
            case 'run_model'
                reply = simtune_run_model(request);
        end
    catch failure
        reply = struct('error', simtune_explain(failure), 'identifier', failure.identifier);
    end
end

function pid = process_id()
    if exist('OCTAVE_VERSION', 'builtin')
        pid = getpid();
    elseif exist('matlabProcessID') %#ok<EXIST> from R2025a
        pid = double(matlabProcessID());
    else
        pid = double(feature('getpid'));
    end
end

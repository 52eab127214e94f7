function simtune_start_simulink(request)
% Take a Simulink licence, and keep this engine's build files apart from every other engine's.
    if ~license('test', 'Simulink')
        error('simtune:job', 'this MATLAB has no licence for Simulink');
    end
    [granted, reason] = license('checkout', 'Simulink');
    if ~granted
        error('simtune:licence', 'License checkout failed for Simulink. %s', reason);
    end
    Simulink.fileGenControl('set', 'CacheFolder', request.cache, ...
                            'CodeGenFolder', request.cache, 'createDir', true);
    % Or all engines would write the same .autosave file beside the model. Lasts for this session.
    autosave = get_param(0, 'AutoSaveOptions');
    autosave.SaveOnModelUpdate = false;
    set_param(0, 'AutoSaveOptions', autosave);
end

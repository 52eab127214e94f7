function simtune_reset()
% Start each simulation from the same folder and random numbers, whatever this engine ran before.
    session = getappdata(0, 'simtune_session');
    if ~strcmp(pwd(), session.work)
        cd(session.work);
    end
    simtune_seed(session.seed);
end

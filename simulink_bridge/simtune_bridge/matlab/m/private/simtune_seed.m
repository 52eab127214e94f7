function simtune_seed(seed)
% Seed every random generator. Octave has three that rng leaves alone.
    rng(seed, 'twister');
    if exist('OCTAVE_VERSION', 'builtin')
        others = {'rande', 'randg', 'randp'};
        for i = 1:numel(others)
            feval(others{i}, 'state', [seed, i]);  % with equal states they would move together
        end
    end
end

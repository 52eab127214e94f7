function out = brake(p)
% Replace this with your own simulation. p has one field for each parameter.
% Return one number or a struct of numbers. An error marks the candidate as failed.
    out.distance = 36 + log(p.gain / 3) ^ 2 + 400 * (p.hold - 0.05) ^ 2;
end

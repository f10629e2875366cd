-- One row for each run, checkpoint and plane: the shape of that surface.
-- centre_loss: The loss at the centre of the grid.
-- centre_error: How far that is from the checkpoint's own loss, relative to it or to 0.01.
-- n_not_finite: The number of points whose loss is not finite.
-- weights_unchanged: Whether the weights were still as loaded after every point.
with placed as (
    select
        *,
        greatest(abs(alpha), abs(beta)) as ring,
        min(abs(alpha)) filter (alpha <> 0) over surface as grid_step,
        max(loss) filter (alpha = 0 and beta = 0) over surface as centre_loss
    from landscape_points
    window surface as (partition by variant, seed, checkpoint, plane)
),

around_centre as (
    select
        variant,
        seed,
        checkpoint,
        plane,
        any_value(centre_loss) as centre_loss,
        if(
            bool_and(loss is not null) filter (ring = grid_step),
            avg(loss - centre_loss) filter (ring = grid_step),
            null
        ) as sharpness,
        count(*) filter (loss is null) as n_not_finite,
        bool_and(weights_unchanged) as weights_unchanged
    from placed
    group by variant, seed, checkpoint, plane
),

-- Each row and each column of the grid, as its losses in order.
lines as (
    select variant, seed, checkpoint, plane, list(loss order by beta) as losses
    from landscape_points
    group by variant, seed, checkpoint, plane, alpha
    union all
    select variant, seed, checkpoint, plane, list(loss order by alpha)
    from landscape_points
    group by variant, seed, checkpoint, plane, beta
),

-- A line with one valley travels just from its ends down to its floor.
travel as (
    select
        variant,
        seed,
        checkpoint,
        plane,
        sum(list_sum([abs(losses[i + 1] - losses[i]) for i in range(1, len(losses))])) as travelled,
        sum(losses[1] + losses[-1] - 2 * list_min(losses)) as needed
    from lines
    group by variant, seed, checkpoint, plane
)

select
    variant,
    seed,
    checkpoint,
    plane,
    centre_loss,
    abs(centre_loss - checkpoint_loss) / greatest(checkpoint_loss, 0.01) as centre_error,
    sharpness,
    if(n_not_finite = 0 and travelled > 0, greatest(1 - needed / travelled, 0), null) as roughness,
    n_not_finite,
    weights_unchanged
from around_centre
inner join travel using (variant, seed, checkpoint, plane)
inner join landscape_checkpoints using (variant, seed, checkpoint)
order by variant, seed, checkpoint, plane

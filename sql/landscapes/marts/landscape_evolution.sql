-- One row for each run and drawn checkpoint: the shape of its landscape, as the mean over planes.
with shapes as (
    select
        variant,
        seed,
        checkpoint,
        if(count(sharpness) = count(*), avg(sharpness), null) as sharpness,
        if(count(roughness) = count(*), avg(roughness), null) as roughness,
        sum(n_not_finite)::bigint as n_not_finite
    from stg_surface_shapes
    group by variant, seed, checkpoint
)

select
    variant,
    seed,
    checkpoint,
    checkpoint_loss,
    sharpness,
    roughness,
    top_eigenvalue,
    n_not_finite
from shapes
inner join landscape_checkpoints using (variant, seed, checkpoint)
order by variant, seed, checkpoint
